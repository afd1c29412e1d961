package doctor

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/launch/cgroup"
	"paddock/internal/launch/pid1"
	"paddock/internal/system/hostinfo"
	"paddock/internal/system/optional"
	"paddock/scanner"
)

// Description is the report of `paddock status` and `paddock scan`. A copy goes in system.toml, without the fields
// that package scanner already keeps there or that only explain a problem.
type Description struct {
	File         string            `toml:"-" json:"file"`
	Distribution string            `toml:"distribution" json:"distribution"`
	Traits       []hostinfo.Trait  `toml:"traits" json:"traits"`
	Certificates []string          `toml:"certificates" json:"certificates"`
	Layout       map[string]string `toml:"layout" json:"layout"` // each system directory's real path
	Kernel       Kernel            `toml:"kernel" json:"kernel"`
	Bwrap        *scanner.Bwrap    `toml:"-" json:"bwrap"`
	Limits       bool              `toml:"limits" json:"limits"` // systemd is there to apply --mem, --cpu and --pids
	Toolchains   map[string]string `toml:"toolchains" json:"toolchains"`
	Modules      []Module          `toml:"modules" json:"modules"`

	Registries map[string][]string `toml:"-" json:"registries"`
	Problems   map[string]string   `toml:"-" json:"problems"` // why "bwrap", "limits" or a registry is missing
}

// Kernel is what the kernel can do.
type Kernel struct {
	Release               string `toml:"release" json:"release"`
	Architecture          string `toml:"architecture" json:"architecture"`
	UserNamespaces        bool   `toml:"user_namespaces" json:"user_namespaces"`
	AppArmorRestricts     bool   `toml:"apparmor_restricts" json:"apparmor_restricts"`
	Seccomp               bool   `toml:"seccomp" json:"seccomp"`
	BlocksAbstractSockets bool   `toml:"closes_abstract_sockets" json:"closes_abstract_sockets"`
}

// Module is whether an optional module, or --gui, has what it needs.
type Module struct {
	Name      string `toml:"name" json:"name"`
	Available bool   `toml:"available" json:"available"`
	Needs     string `toml:"-" json:"needs,omitempty"`
	Exposes   string `toml:"-" json:"exposes"`
}

// Describe examines the machine. Only the answers that take running a program come from the cache.
func (m Machine) Describe() Description {
	h := hostinfo.This()
	d := Description{
		File:         filepath.Join(m.Site.Dirs.Config, scanner.FileName),
		Distribution: h.Distribution(), Traits: h.Traits(), Certificates: certificates(h), Layout: layout(h),
		Kernel: Kernel{
			Release: h.Kernel(), Architecture: runtime.GOARCH,
			UserNamespaces: h.UserNamespaces(), AppArmorRestricts: h.AppArmorRestricts(),
			Seccomp: strings.Contains(h.Read("/proc/self/status"), "\nSeccomp:"), BlocksAbstractSockets: pid1.CanBlockAbstractSockets(),
		},
		Toolchains: map[string]string{}, Registries: map[string][]string{}, Problems: map[string]string{}, Modules: m.modules(),
	}
	succeeded := func(what string, err error) bool {
		if err != nil {
			d.Problems[what] = err.Error()
		}
		return err == nil
	}
	if bwrap, err := m.System.Bwrap(); succeeded("bwrap", err) {
		d.Bwrap = &bwrap
	}
	d.Limits = succeeded("limits", cgroup.ThisManager().Usable())
	for _, tool := range strings.Fields("node npm pnpm yarn bun python3 pip uv poetry cargo go java mvn gradle ruby git") {
		if path, found := m.Search.Find(tool); found {
			d.Toolchains[tool] = path
		}
	}
	for _, tool := range m.registryTools() {
		if hosts, err := m.registryHosts(tool); succeeded(tool, err) && len(hosts) > 0 {
			d.Registries[tool] = hosts
		}
	}
	return d
}

// Save writes system.toml, if it would change.
func (m Machine) Save(d Description) error {
	if err := m.System.SetDescription(d); err != nil {
		return err
	}
	return m.System.Save()
}

func (m Machine) modules() []Module {
	var list []Module
	for _, module := range optional.All() {
		grant := module.Find(m.Site.Dirs.Home, m.Site.Environ)
		if _, err := optional.NewBusProxy(m.Search, grant.Bus, nil); grant.Bus != "" && err != nil {
			grant.Lacks = "xdg-dbus-proxy"
		}
		list = append(list, Module{module.Name, grant.Lacks == "", grant.Lacks, module.Exposes})
	}
	return list
}

func layout(h hostinfo.Machine) map[string]string {
	dirs := map[string]string{}
	for _, dir := range []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/home"} {
		if h.Has(dir) {
			dirs[dir] = fspath.Real(dir)
		}
	}
	return dirs
}

func certificates(h hostinfo.Machine) []string {
	found := []string{}
	for _, path := range []string{
		os.Getenv("SSL_CERT_FILE"), os.Getenv("NIX_SSL_CERT_FILE"), os.Getenv("NODE_EXTRA_CA_CERTS"),
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem", "/var/lib/ca-certificates/ca-bundle.pem",
	} {
		if path != "" && h.Has(path) && !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	return found
}
