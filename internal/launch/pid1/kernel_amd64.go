package pid1

const (
	sysSeccomp     = 317
	sysMemfdCreate = 319
)
