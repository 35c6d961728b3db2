//@ status: 139
//@ stderr: function pointer
//@ levels: 0 2

static void (*volatile nothing)(void);

int main(void) { nothing(); }
