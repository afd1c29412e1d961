package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"paddock/internal/fspath"
	"paddock/netproxy"
	"paddock/profiles"
)

// addFiles writes the parts of /etc that must differ from the real ones, and the tools' settings without their credentials.
func (p *planner) addFiles() error {
	name, uid, gid := p.userName(), os.Getuid(), os.Getgid()
	// The real list would name every account, and lacks those of a directory service.
	passwd := fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\n", name, uid, gid, field(p.Policy.Dirs.Home))
	files := map[string]string{
		"/etc/passwd":        passwd + "nobody:x:65534:65534::/nonexistent:/bin/false\n",
		"/etc/group":         fmt.Sprintf("%s:x:%d:\nnogroup:x:65534:\n", name, gid),
		"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
	}
	if p.Policy.Network.Mode.Value == profiles.NetFull {
		// These are copied and not mounted, because resolv.conf is often a symlink into /run.
		for _, path := range []string{"/etc/hosts", "/etc/resolv.conf"} {
			content, _ := os.ReadFile(path)
			files[path] = string(content)
		}
	} else {
		machine, _ := os.Hostname()
		files["/etc/hosts"] = fmt.Sprintf("127.0.0.1 localhost %s\n::1 localhost\n", field(machine))
		files["/etc/resolv.conf"] = netproxy.ResolvConf
	}
	for path, content := range files {
		if p.At(path).ShowsRealFiles() { // /etc was granted
			target, err := p.resolver.Resolve(path)
			if path = target.Path; err != nil || p.mounts[path].named {
				continue
			}
		}
		p.add(Mount{Kind: Generated, Path: path, Origin: profiles.Core, content: content, copied: true})
	}
	for path, content := range p.Policy.Files {
		p.addSettingsFile(path, content)
	}
	return nil
}

// addSettingsFile puts content wherever the sandbox would look for the file, or would find the real one.
func (p *planner) addSettingsFile(path string, content profiles.Entry[string]) {
	target, err := p.resolver.Resolve(path)
	if p.mounts[target.Path].named {
		return
	}
	file := Mount{Kind: Generated, Path: target.Path, Origin: content.Origin, content: content.Value}
	if p.At(target.Path).ShowsRealFiles() && err == nil {
		file.guard = true
		p.add(file)
	}
	file.Path, file.guard = filepath.Join(fspath.Real(filepath.Dir(path)), filepath.Base(path)), false
	if above := p.mounts.above(file.Path); !above.ShowsRealFiles() {
		file.copied = above.Kind == Scratch
		p.add(file)
	}
}

func (p *planner) userName() string {
	if os.Getuid() == 0 {
		return "root"
	}
	name := field(cmp.Or(p.Policy.Environ["USER"], p.Policy.Environ["LOGNAME"]))
	if name == "" || name == "root" {
		return "user"
	}
	return name
}

// field keeps text from ending its field or its line in /etc/passwd and its like.
func field(text string) string { return strings.NewReplacer(":", "_", "\n", "_").Replace(text) }
