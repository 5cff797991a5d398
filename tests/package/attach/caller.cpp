extern "C" bool IsRedirected();
extern "C" bool __real_IsRedirected();
extern "C" bool __wrap_IsRedirected() { return !__real_IsRedirected(); }

int main() { return IsRedirected() ? 0 : 1; }
