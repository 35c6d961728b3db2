// Writes through a null pointer.
int *volatile total;

int main(void) {
    *total = 1;
}
