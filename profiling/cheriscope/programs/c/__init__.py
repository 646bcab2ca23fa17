"""Any C program: a few files, or a project with a build system of its own."""
