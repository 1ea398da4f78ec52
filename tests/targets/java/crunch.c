/* The native method of Mill.java. */
#include <jni.h>

JNIEXPORT jlong JNICALL Java_com_shop_Mill_crunch(JNIEnv *java, jclass type, jint count);

/* NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): gcc compiles this */
__attribute__((noipa)) static jlong add_in_c(jint count)
{
    volatile jlong sum = 0;
    for (jint i = 0; i < count; i++)
        sum += i;
    return sum;
}

JNIEXPORT jlong JNICALL Java_com_shop_Mill_crunch(JNIEnv *java, jclass type, jint count)
{
    jmethodID method = (*java)->GetStaticMethodID(java, type, "calledBack", "()J");
    return add_in_c(count) + (*java)->CallStaticLongMethod(java, type, method);
}
