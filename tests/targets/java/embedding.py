"""Runs a JVM in this process. Python calls Java, which calls Python again."""

import jpype

jpype.startJVM("-XX:-UsePerfData", "-Xmx64m", classpath=["/usr/share/java/org.jpype.jar"])
stream = jpype.JClass("java.util.stream.LongStream")


def called_back(number):
    return sum(range(20000))


def call_java():
    return stream.range(0, 100).map(called_back).sum()


call_java()
print(0, flush=True)
while True:
    call_java()
