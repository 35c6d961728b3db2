// Data never runs, even when it holds a valid instruction.
//@ status: 139
//@ stderr: function pointer

static unsigned char just_return[] = {0xc3};

int main(void) {
    void (*volatile function)(void) = (void (*)(void))just_return;
    function();
}
