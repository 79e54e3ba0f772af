// x86-64 System V assembly for the stubs of delay-loaded symbols. resolve_import.cpp declares the records' layouts.

.section .note.GNU-stack, "", @progbits

// Jumps to the function of the ImportedFunction at %r11, with the caller's arguments intact: six integer registers,
// eight floating-point ones, the stack, and %rax, which a variadic call sets. AVX vectors are not preserved.
.text
.type taskscapeBindImport, @function
taskscapeBindImport:
    .cfi_startproc
    // Seven pushes after the return address leave the stack aligned to 16 bytes.
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
        push %\register
        .cfi_adjust_cfa_offset 8
    .endr
    sub $128, %rsp
    .cfi_adjust_cfa_offset 128
    .irp index, 0, 1, 2, 3, 4, 5, 6, 7
        movaps %xmm\index, 16 * \index(%rsp)
    .endr

    mov %r11, %rdi
    call taskscapeResolveImport
    mov %rax, %r11

    .irp index, 0, 1, 2, 3, 4, 5, 6, 7
        movaps 16 * \index(%rsp), %xmm\index
    .endr
    add $128, %rsp
    .cfi_adjust_cfa_offset -128
    .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
        pop %\register
        .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
    .cfi_endproc
.size taskscapeBindImport, . - taskscapeBindImport

// Hidden, so that calls between the real libraries never reach a stub.
.macro define_hidden name, type
    .globl \name
    .hidden \name
    .type \name, @\type
\name:
.endm

.macro import_function module, name
    .section .rodata
1:  .asciz "\module"
2:  .asciz "\name"
    .data
    .balign 8
3:  .quad taskscapeBindImport, 1b, 2b
    .text
    define_hidden \name, function
    lea 3b(%rip), %r11
    jmp *(%r11)
.endm

// Subsection 0 collects the ImportedVariable records, and subsection 1 terminates them.
.section .data.rel.ro, "aw"
.subsection 1
    .quad 0, 0, 0
.subsection 0
.balign 8
define_hidden taskscapeHdf5Variables, object

.macro import_hdf5_variable name, size
    .section .rodata
1:  .asciz "\name"
    .bss
    .balign 8
    define_hidden \name, object
    .zero \size
    .section .data.rel.ro
    .quad \name, \size, 1b
.endm
