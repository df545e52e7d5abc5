package catalog

import (
	"slices"
	"strings"
	"testing"
)

const shop = `names: [example.com/shop]
tags: [1.20, "v{1..2}"]
base: alpine:3.20
user: 1000
cmd: [/start.sh, 8080]
files:
  - path: /start.sh
    content: |
      #!/bin/sh
      echo $(VERSION)
  - {path: /data/, mode: 0750, owner: "1000:2000"}
`

func TestEveryWayToSaveAFileGivesTheSameImage(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(shop, ""), "\x00") + "\x00"
	for form, text := range map[string]string{
		"plain":           shop,
		"CRLF":            strings.ReplaceAll(shop, "\n", "\r\n"),
		"BOM":             "\ufeff" + shop,
		"BOM and comment": "\ufeff# a shop\n" + shop,
		"UTF-16":          utf16,
		"empty documents": "---\n# nothing\n---\n" + shop + "---\n",
		"words":           strings.Replace(shop, `[1.20, "v{1..2}"]`, "1.20 v{1..2}", 1),
		"commas":          strings.Replace(shop, `[1.20, "v{1..2}"]`, "1.20, v{1..2}", 1),
	} {
		entries, err := Parse("shop.yaml", []byte(text))
		if err != nil {
			t.Errorf("%s: %v", form, err)
			continue
		}
		image := entries.Find("example.com/shop:1.20")
		if image == nil || entries.Find("example.com/shop:1.2") != nil || entries.Find("example.com/shop:v2") == nil {
			t.Fatalf("%s: has the tags %q", form, entries.Names())
		}
		script, data := image.files["/start.sh"], image.files["/data"]
		if script.Content != "#!/bin/sh\necho 1.20\n" || script.Mode != 0o755 || data.Mode.Perm() != 0o750 || data.GID != 2000 {
			t.Errorf("%s: has the files %+v and %+v", form, script, data)
		}
		if image.User != "1000" || !slices.Equal(image.Cmd, []string{"/start.sh", "8080"}) || !image.HasCommand("wget") {
			t.Errorf("%s: has the configuration %+v", form, image.Config)
		}
		if release := image.files["/etc/alpine-release"].Content; release != "3.20.0\n" {
			t.Errorf("%s: is built on Alpine %q", form, release)
		}
	}
}

func TestAnErrorNamesTheLineAndTheField(t *testing.T) {
	const start = "names: a\ntags: v1\n"
	const server = start + "servers:\n- path: /a\n  listen: 80\n"
	for text, want := range map[string]string{
		"":                             "x.yaml describes no image",
		"apiVersion: v1\nkind: Pod\n":  `line 1: unknown field "apiVersion"; the fields here are id, names, tags,`,
		"- names: a\n":                 "line 1: the document: must be a mapping",
		"names: a\n":                   "line 1: tags: is required",
		"tags: v1\n":                   "line 1: names: is required",
		"names: a:v1\ntags: v1\n":      `line 1: names[0]: "a:v1" has a tag`,
		"names:\n- a\n- B\ntags: v1\n": `line 3: names[1]: "B": invalid reference format`,
		"names: a\ntags: v{1..9999}\n": `line 2: tags[0]: "v{1..9999}" is not a tag`,
		"names: a\ntags: v{1\n":        `line 2: tags[0]: "v{1" lacks a }`,
		start + "tags: v2\n":           `line 3: mapping key "tags" already defined at line 2`,
		start + "\tcmd: [a]\n":         "(indent with spaces, not tabs)",
		start + "cmd: sleep 1\n":       "line 3: cmd: must be a list",
		start + "env: {A: b}\n":        "line 3: env: must be a list",
		start + "env: [A]\n":           `line 3: env[0]: "A" must have the form NAME=value`,
		start + "ports: [80000]\n":     "line 3: ports: must be a number from 0 to 65535",
		start + "stopSignal: HALT\n":   `line 3: stopSignal: "HALT" is not a signal`,
		start + "user: nobdy\n":        `line 3: user: "nobdy" is not a number, and not in the image's /etc/passwd`,
		start + "base: alpin\n":        `line 3: base[0]: the catalog has no image "alpin"`,
		start + "programs: {bin: a}\n": "line 3: programs.bin: must be a path",
		start + "files:\n- path: a\n":  "line 4: files[0].path: must be a path",
		start + "files:\n- pth: /a\n":  `line 4: unknown field "pth"; the fields here are path, content,`,
		start + "---\nnames: b\n":      "line 4: tags: is required",
		server + "  startDelay: 5\n":   "line 6: startDelay: must be a duration",
		server + "  startLog: $(host)x\n  requestLog: $(hots)\n":       "line 7: servers[0].requestLog: unknown variable $(hots)",
		server + "  startLog: $(flag.port)\n":                          "line 6: servers[0].startLog: $(flag.port) is not one of",
		server + "  routes:\n  - {path: /, status: 20}\n":              "line 7: servers[0].routes[0].status: 20 is not",
		start + "servers:\n- {path: /a, listen: http}\n":               `line 4: servers[0].listen: "http" is not a port`,
		start + "files:\n- path: /a\n  mode: rw\n":                     `line 5: files[0].mode: "rw" is not an octal mode`,
		start + "files:\n- path: /a\n  owner: me\n":                    `line 5: files[0].owner: "me" is not`,
		start + "id: a\nbase: b\n---\nid: b\nbase: a\n":                "base: the entry is its own base",
		start + "#" + strings.Repeat("x", MaxFileSize):                 "x.yaml is larger than 1 MiB",
		strings.Repeat(start+"---\n", maxEntries+1):                    "x.yaml has more than 100 entries",
		start + "programs: {/bin: " + strings.Repeat("a ", 3000) + "}": "an entry may have 2000 files",
	} {
		if _, err := Parse("x.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestAnEntryCanExtendTheOneThatItReplaces(t *testing.T) {
	entries, err := Parse("x.yaml", []byte("names: debian\ntags: latest\nbase: debian\nremove: /bin/bash\nprograms: {/bin: curl}\n"))
	if err != nil {
		t.Fatal(err)
	}
	image := entries.Find("debian")
	if !image.HasCommand("/usr/bin/curl") || !image.HasCommand("/bin/sh") || image.HasCommand("bash") {
		t.Errorf("has the wrong programs")
	}
}
