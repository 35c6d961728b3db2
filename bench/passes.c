// Passes a breakpoint in `visit` 100,000 times before its condition holds.
static long total;

static void visit(int round) {
    total += round;
}

int main(void) {
    for (int round = 0; round <= 100000; round++) visit(round);
    return total == 0;
}
