# In checked-c18n, Mbed TLS is a compartment that can reach no file and no socket.
- name: mbedtls
  libraries: ["build/lib/mbedtls/*"]
  imports: [calloc, free, "mem*", "str*", snprintf, inet_pton, time, clock_gettime, gettimeofday,
            gmtime_r, "mbedtls_*"]
