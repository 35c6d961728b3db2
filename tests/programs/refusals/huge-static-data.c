// Code names a global by a 32-bit number.
//@ status: 125
//@ stderr: limit of 2 GiB
//@ sandbox-only
static volatile char first[1500 << 20], second[1500 << 20];
int main(int argc, char **argv) {
    (void)argv;
    first[argc] = second[argc] = 1;
    return first[1] + second[2];
}
