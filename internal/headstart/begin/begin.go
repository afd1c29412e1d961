// Package begin gives a program that imports it a head start, before most other packages are initialised.
package begin

import "paddock/internal/headstart"

func init() { headstart.Begin() }
