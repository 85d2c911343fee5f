; nasm and yasm write each local label, and each label of a macro, into the symbol table.
%macro count_down 0
%%again:
	dec rdi
	jnz %%again
%endmacro

section .text
global kernel:function, untyped, last
kernel:
	lea rax, [rel .by_table]
	jmp rax
.by_table:
	count_down
.loop:
	dec rsi
	jnz .loop
	ret
untyped:
	nop
.loop:
	jmp .loop
private:
	nop
.loop:
	jmp .loop
last:
	ret

section .note.GNU-stack noalloc noexec nowrite progbits
