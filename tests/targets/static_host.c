/* A C program with Python linked in, which runs its argument. */
void Py_Initialize(void);
void Py_Finalize(void);
int PyRun_SimpleString(const char *code);

int main(int count, char **arguments)
{
    Py_Initialize();
    if (count != 2 || PyRun_SimpleString(arguments[1]) != 0)
        return 1;
    Py_Finalize();
    return 0;
}
