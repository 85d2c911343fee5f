/* C functions whose names resemble those of other languages. */
#define FUNCTION(name)                                                                             \
	int name(void)                                                                             \
	{                                                                                          \
		return __LINE__;                                                                   \
	}

FUNCTION(foo__bar)
FUNCTION(caml_alloc)
FUNCTION(camlIdle)
FUNCTION(_Detach)
FUNCTION(_D3_init)
FUNCTION(__IO_MOD_READ)
FUNCTION(_ada_start)
