package disk_test

import "testing"

func TestAProjectsNpmrcAsksOnlyIfItMayHoldACredential(t *testing.T) {
	b := newBench(t)
	for content, want := range map[string]string{
		"save-exact=true\r\n@shop:registry=https://npm.example.com/\n": "allow",
		"//npm.example.com/:_authToken=${NPM_TOKEN}\n":                 "allow",
		"//npm.example.com/:_authToken=abc\n":                          "flag",
		"//npm.example.com/:_authToken=abc${REST}\n":                   "flag",
		"registry=https://me:abc@npm.example.com/\n":                   "flag",
		"registry=https://npm.example.com/Zq8madeUpValue4Tests/me/\n":  "flag",
		"; _PASSWORD=abc\n": "flag",
	} {
		b.write(".npmrc", content)
		b.expect(want, "cat .npmrc")
	}
	b.write(".npmrc", "save-exact=true\n")
	b.write("server.key", "x\n")
	b.expect("flag", "cat .npmrc server.key", "make && cat .npmrc")
}
