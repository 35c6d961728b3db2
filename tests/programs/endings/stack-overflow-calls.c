// Recursion with nothing but return addresses fills the native stack.
//@ status: 139
//@ stderr: stack overflow

static volatile int turns;

static void descend(void) {
    if (turns >= 0) descend();
    turns++;
}

int main(void) { descend(); }
