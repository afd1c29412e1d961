package config_test

import (
	"testing"

	"paddock/internal/test/testbed"
)

func TestLockHoldsInAFreshClone(t *testing.T) {
	testbed.Need(t, "git")
	author := testbed.New(t)
	author.Write("vendor/lib/a.js", "one")
	author.Write("vendor/caf\xe9", "a name that is not UTF-8")
	author.Link(author.Write("~/elsewhere", "not followed"), "vendor/link")
	author.Mkdir("empty")
	author.Write("package.json", "{}")
	author.Write(profilesFile, "[default]\nfilesystem.ro = [\"~/elsewhere\"]\n[node]\nenv.pass = [\"MINE\"]")
	author.Sh("git init -q && paddock init && paddock add vendor && paddock add empty && paddock lock update && git add -A && git commit -qm x").OK()
	author.Sh("git bundle create -q ../bundle HEAD").OK()

	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/bundle", author.Read("~/bundle"))
		bed.Sh("git clone -q ~/bundle ~/another/path").OK()
		bed.Dir = bed.Path("~/another/path")
		bed.Paddock("lock", "verify").OK()
		bed.Paddock("lock", "update").OK().Says("is unchanged")
		bed.Sandboxed("true", "--trust", "--locked").OK()

		bed.Write("~/another/path/vendor/lib/a.js", "onE")
		bed.Paddock("lock", "verify").Exits(1).Prints("changed file: vendor/lib/a.js\n")
		bed.Sandboxed("echo ran", "--trust", "--locked").Exits(refused).Prints("")
		bed.Sandboxed("true", "--trust").OK()
	})
}

func TestLockOfAbsolutePaths(t *testing.T) {
	author, colleague := testbed.New(t), testbed.New(t)
	data := author.Mkdir("~/data")
	for _, bed := range []*testbed.Bed{author, colleague} {
		bed.Write("paddock.toml", `filesystem.ro = ["`+data+`"]`)
	}
	author.Paddock("lock", "update").OK().Lacks("checkout")
	colleague.Write("paddock.lock", author.Read("paddock.lock"))
	colleague.Paddock("lock", "verify").OK()
	author.Paddock("export").OK().Shows(`"~/data"`)

	author.Write("paddock.toml", `filesystem.ro = ["`+author.Mkdir("vendor")+`"]`)
	author.Paddock("lock", "update").OK().Says(`for a lock that works in every checkout, write "vendor"`)
}

func TestSystemLock(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("~/data/a", "one")
	bed.Write("src/main.js", "")
	bed.Write("paddock.toml", "optional = [\"ld_so_cache\"]\nfilesystem.ro = [\"~/data\"]")
	// Hashing all of /usr would take this machine's size in time.
	const small = "[default]\nfilesystem.hide = [\"/usr\", \"/bin\", \"/sbin\", \"/lib\", \"/nix\"]\n"
	bed.Write(profilesFile, small)
	bed.Paddock("lock", "update", "--system").Exits(2).Says("is not trusted")
	bed.Paddock("trust", "--yes").OK()
	terminal := bed.Terminal(bed.Command("paddock", "lock", "update", "--system"))
	terminal.Expect("hashing")
	terminal.Expect("wrote")
	bed.Sh("cat paddock.lock").Shows("optional ld_so_cache").Lacks("ld.so.cache")

	// It depends neither on trust, nor on the terminal, nor on the project's own code.
	bed.Paddock("trust", "--revoke").OK()
	bed.Setenv("TERM", "dumb")
	bed.Write("src/main.js", "edited")
	bed.Dir = bed.Path("src")
	bed.Paddock("lock", "verify").OK().Silent()

	bed.Write("~/data/a", "onE")
	bed.Write(profilesFile, small+`seccomp = "none"`)
	bed.Paddock("lock", "verify").Exits(1).Shows("changed mount: "+bed.Path("~/data"), "added system: seccomp none", "removed system: seccomp basic")
}
