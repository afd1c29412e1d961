package tools

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func TestGoBuildsFromRegistry(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "go version", "go")
		bed.Write("go.mod", "module app\n\ngo 1.22\n\nrequire golang.org/x/exp v0.0.0-20240506185415-9bf2ced13842\n")
		bed.Write("app.go", "package app\n\nimport \"golang.org/x/exp/constraints\"\n\ntype Count[T constraints.Integer] struct{}\n")
		bed.Write("~/.config/go/env", "GOFLAGS=-trimpath\nGOAUTH=echo "+token+"\nGOMODCACHE=/nowhere\n")
		keepsOut(bed, "--profile", "go")

		run(bed, "go mod tidy").OK().Lacks("paddock:")
		bed.Paddock("run", "--net=off", "--", "go", "build", "./...").OK()
		run(bed, "go env GOFLAGS").Prints("-trimpath\n")
		bed.Sh("test -e ~/go").Fails()

		// Go makes its module cache read-only.
		bed.Paddock("clean").OK().Shows("removed")
		bed.Paddock("run", "--net=off", "--", "go", "build", "./...").Fails()
	})
}

func TestGoGetsTheStandardLibraryAndNothingElseFromTheUsersCache(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		needs(bed, "go version", "go")
		const source = "package app\n\nimport \"container/list\"\n\nvar List list.List\n"
		for _, dir := range []string{"~/cold", "~/other", "~/project"} {
			bed.Write(dir+"/go.mod", "module app\n\ngo 1.22\n")
			bed.Write(dir+"/app.go", source)
		}
		bed.Sh("cd ~/cold && paddock run -- go build -v").OK().Says("container/list")

		bed.Write("~/other/app.go", source+"\nconst Key = \""+token+"\"\n")
		bed.Sh("cd ~/other && go build").OK()
		run(bed, "go build -v").OK().Says("app").Lacks("container/list")
		keepsOut(bed, "--profile", "go")

		const sums = "find ~/.cache/go-build -name '*-d' | sort | xargs cksum"
		before := bed.Sh(sums).OK().Stdout
		bed.Sandboxed(`for f in ~/.cache/go-build/*/*-d; do echo >> "$f" || exit; done`, "--profile", "go").OK()
		bed.Sh(sums).Prints(before)
	})
}

func cargoProject(bed *testbed.Bed, dependencies, main string) {
	bed.Write("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\n"+dependencies)
	bed.Write("src/main.rs", "fn main() { "+main+" }\n")
}

func TestCargoBuildsFromALocalIndex(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "cargo --version", "cargo 1.68 or later, outside root's home")
		crate := tarball(t, "greet-1.0.0", map[string]string{
			"Cargo.toml": "[package]\nname = 'greet'\nversion = '1.0.0'\n",
			"src/lib.rs": `pub fn hello() { println!("hello") }`,
		})
		url := serve(t, map[string]string{
			"/config.json":          `{"dl": "{{url}}"}`,
			"/gr/ee/greet":          fmt.Sprintf(`{"name":"greet","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, sha256.Sum256([]byte(crate))),
			"/greet/1.0.0/download": crate,
		})
		bed.Write("~/.cargo/config.toml", fmt.Sprintf(
			"[source.crates-io]\nreplace-with = 'mirror'\n[registries.mirror]\nindex = 'sparse+%s/'\ntoken = '%s'\n", url, token))
		bed.Write("~/.cargo/credentials.toml", "[registry]\ntoken = '"+token+"'\n")
		bed.Setenv("CARGO_REGISTRY_TOKEN", token)
		keepsOut(bed, "--profile", "rust")

		cargoProject(bed, "greet = '1'\n", "greet::hello()")
		run(bed, "cargo run").OK().Prints("hello\n").Lacks("paddock:")
		bed.Paddock("run", "--net=off", "--", "cargo", "run", "--quiet").OK().Prints("hello\n")
		bed.Sh("test -e ~/.cargo/registry").Fails()
	})
}

func TestMavenUsesTheUsersMirror(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "command -v mvn", "maven")
		const parent = "<groupId>test</groupId><artifactId>parent</artifactId><version>1</version>"
		url := serve(t, map[string]string{
			"/test/parent/1/parent-1.pom": "<project><modelVersion>4.0.0</modelVersion>" + parent + "<packaging>pom</packaging></project>",
		})
		bed.Write("~/.m2/settings.xml", `<?xml version="1.0" encoding="ISO-8859-1"?><settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
			<servers><server><id>work</id><password>`+token+`</password></server></servers>
			<mirrors><mirror><id>work</id><mirrorOf>*</mirrorOf><url>`+url+`</url></mirror></mirrors></settings>`)
		keepsOut(bed, "--profile", "java")

		bed.Write("pom.xml", "<project><modelVersion>4.0.0</modelVersion><parent>"+parent+"</parent><artifactId>app</artifactId></project>")
		run(bed, "mvn --batch-mode validate").OK().Shows("Downloaded from work")
		run(bed, "mvn --batch-mode --offline validate").OK()
	})
}

func TestMavenWithItsStockSettingsAndAProfile(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "command -v mvn", "maven")
		const parent = "<groupId>test</groupId><artifactId>parent</artifactId><version>1</version>"
		bed.Setenv("WORK_REPOSITORY", serve(t, map[string]string{
			"/m2/test/parent/1/parent-1.pom": "<project><modelVersion>4.0.0</modelVersion>" + parent + "<packaging>pom</packaging></project>",
		}))
		bed.Setenv("MAVEN_OPTS", "-Xmx200m -Drevision=7.7 -Ddeploy.password="+token)
		stock := bed.Sh(`cat "$(dirname "$(readlink -f "$(command -v mvn)")")/../conf/settings.xml"`).OK().Shows("0.0.0.0").Stdout
		bed.Write("~/.m2/settings.xml", strings.Replace(stock, "</profiles>", `<profile><id>work</id>
			<properties><gpg.passphrase>`+token+`</gpg.passphrase></properties>
			<repositories><repository><id>work</id><url>${env.WORK_REPOSITORY}/m2</url></repository></repositories>
			</profile></profiles><activeProfiles><activeProfile>work</activeProfile></activeProfiles>`, 1))
		keepsOut(bed, "--profile", "java")

		bed.Write("pom.xml", "<project><modelVersion>4.0.0</modelVersion><parent>"+parent+"</parent><artifactId>app</artifactId><version>${revision}</version></project>")
		run(bed, "mvn --batch-mode validate").OK().Shows("Downloaded from work", "Building app 7.7").Lacks("paddock:")
		// The installation's own settings apply too.
		bed.Sandboxed("cat /etc/maven/settings.xml", "--profile", "java").OK().Shows("<blocked>true</blocked>")
	})
}

func TestBundlerAndGem(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "command -v bundle", "ruby-bundler")
		bed.Write("~/gem/greet.gemspec", `Gem::Specification.new { |s| s.name = s.summary = s.author = "greet"; s.version = "1.0"; s.files = ["lib/greet.rb"] }`)
		bed.Write("~/gem/lib/greet.rb", "puts 'hello'\n")
		bed.Sh("cd ~/gem && gem build -q greet.gemspec").OK()
		url := serve(t, map[string]string{
			"/versions": "---\ngreet 1.0 0\n", "/info/greet": "---\n1.0 |\n", "/gems/greet-1.0.gem": bed.Read("~/gem/greet-1.0.gem"),
		})
		bed.Write("~/.bundle/config", "---\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \""+url+"\"\nBUNDLE_GEMS__EXAMPLE__TEST: \"me:"+token+"\"\n")
		bed.Write("~/.gemrc", "---\n:sources:\n- "+withPassword(url)+"\n")
		keepsOut(bed, "--profile", "ruby")
		run(bed, "gem sources").OK().Shows(url)

		bed.Write("Gemfile", "source 'https://rubygems.org'\ngem 'greet'\n")
		run(bed, "bundle install").OK().Lacks("paddock:")
		run(bed, "ruby -rgreet -e 1").OK().Prints("hello\n")
		bed.Sh("ruby -rgreet -e 1").Fails()
	})
}
