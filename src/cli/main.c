#include <stdio.h>

int main(void)
{
    puts("pitviper " PV_VERSION);
    return 0;
}
