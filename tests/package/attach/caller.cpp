extern "C" bool IsRedirected();
extern "C" bool __wrap_IsRedirected() { return true; }

int main() { return IsRedirected() ? 0 : 1; }
