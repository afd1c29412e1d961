package sandbox

import "errors"

// modules is what the optional modules change beyond mounts and variables.
type modules struct {
	userNamespaces bool
	waitForAll     bool // the run lasts until its last process has ended
}

func (p *planner) addModules() error {
	if p.Policy.GUI.Value || len(p.Policy.Modules) > 0 {
		return errors.New("this build has no optional modules")
	}
	return nil
}

// startModules is called before bwrap starts, on a thread that lasts as long as the run.
func (p *Plan) startModules() (stop func(), err error) { return func() {}, nil }
