int relay(int number);

int calls;

int add(int a, int b) {
    calls++;
    return a + b; // [add]
}

int twice(int number) {
    return 2 * relay(number); // [twice]
}
