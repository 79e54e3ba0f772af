// Assembly for a module that holds only the addresses of a library's symbols. Since the linker binds them, the module
// records the library and its symbol versions for the loader, ldd, dpkg-shlibdeps and auditwheel.

.section .note.GNU-stack, "", @progbits
.section .data.rel.ro, "aw"
.balign 8

.macro export_address name
    .globl taskscape_address_\name
    .type taskscape_address_\name, @object
    .size taskscape_address_\name, 8
taskscape_address_\name:
    .quad \name
.endm
