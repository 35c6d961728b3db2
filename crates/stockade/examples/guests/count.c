// Exits with the number of its arguments.
int main(int argc, char **argv) {
    (void)argv;
    return argc - 1;
}
