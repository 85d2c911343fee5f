; nasm and yasm write each local label, and each label of a macro, into the symbol table.
%macro count_down 0
%%again:
	dec rdi
	jnz %%again
%endmacro

%macro numbered_label 1
.step%1:
	nop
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
global sized:function (sized.end - sized)
sized:
%assign step 0
%rep 100
	numbered_label step
%assign step step + 1
%endrep
	ret
.end:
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
