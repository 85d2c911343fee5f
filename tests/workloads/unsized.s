# Functions with no size and no unwind entry. Each hidden_* has no name once it is stripped.
	.text
	.globl with_labels, entered_at_its_test, tail_caller, never_returns, last
	.type with_labels, @function
with_labels:
	mov %rdi, %rax
again:
	dec %rax
	jnz again
	call hidden_callee
	test %rax, %rax
	jz done
	ret
done:
	ret
hidden_callee:
	dec %rdi
callee_loop:
	jnz callee_loop
	ret

entered_at_its_test:
	jmp 2f
	.p2align 4
1:	dec %rdi
2:	test %rdi, %rdi
	jnz 1b
	ret
hidden_unused:
	inc %rdi
	ret

tail_caller:
	inc %rdi
	jmp hidden_tail
	.type hidden_tail, @function
hidden_tail:
	dec %rdi
	ret

never_returns:
	call *%rdi
	.p2align 4
	.type hidden_next, @function
hidden_next:
	dec %rdi
	ret

last:
	ret
	.section .note.GNU-stack, "", @progbits
