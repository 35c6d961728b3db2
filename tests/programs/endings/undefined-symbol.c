//@ status: 125
//@ stderr: never_defined
//@ sandbox-only

int never_defined(void);

int main(void) { return never_defined(); }
