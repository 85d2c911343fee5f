/* As libjvm.so or libnode.so, it is a version of that runtime which is too new to be read. */
const char version_text[] = "OpenJDK 64-Bit Server VM (99.0.1+7)";
const void *gHotSpotVMStructs, *gHotSpotVMTypes;

int v8_major __asm__("_ZN2v88internal7Version6major_E") = 99;
int v8_minor __asm__("_ZN2v88internal7Version6minor_E") = 1;
