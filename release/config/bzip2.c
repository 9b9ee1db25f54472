/* Built without stdio, bzip2 calls this for a fault in its own logic, which no input brings about.
 */
void bz_internal_error(int code);

void bz_internal_error(int code) {
    (void)code;
}
