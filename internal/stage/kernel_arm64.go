package stage

const (
	sysSeccomp     = 277
	sysMemfdCreate = 279
)
