package stage

const (
	sysSeccomp     = 317
	sysMemfdCreate = 319
)
