"""The programs that can be measured. Each implements `building.program.Program`."""
