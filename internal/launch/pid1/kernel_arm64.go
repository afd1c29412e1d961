package pid1

const (
	sysSeccomp     = 277
	sysMemfdCreate = 279
)
