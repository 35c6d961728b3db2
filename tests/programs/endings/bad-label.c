//@ status: 139
//@ stderr: label
//@ levels: 0 2

static volatile int which = 2;

int main(void) {
    static void *volatile labels[] = {&&first, &&second, (void *)0x7fff0000};
    goto *labels[which];
first:
    return 1;
second:
    return 2;
}
