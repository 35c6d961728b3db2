//@ status: 139
//@ stderr: constant
//@ levels: 0 2

int main(void) {
    char *volatile text = "fixed";
    *(volatile char *)text = 'm';
}
