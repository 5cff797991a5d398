extern "C" bool IsRedirected() { return false; }
