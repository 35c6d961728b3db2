// Assembly outside a function has no frame that the compiler knows.
//@ status: 125
//@ stderr: assembly at file scope
//@ sandbox-only
__asm__(".globl answer\nanswer: movl $42, %eax\nret");
int answer(void);
int main(void) { return answer(); }
