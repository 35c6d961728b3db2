// The optimiser can see that this pointer is null, and the write must still fault.
//@ status: 139
//@ stderr: null
//@ levels: 0 2
//@ sandbox-only

int main(void) {
    int *nothing = 0;
    *nothing = 1;
}
