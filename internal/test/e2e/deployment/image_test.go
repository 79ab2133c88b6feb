package deployment

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

const checkout = "../../../.."

// output runs a command that must succeed, and returns what it printed on stdout.
func output(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", command.Args, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

// container is made from the image, in a store of the test's own.
type container struct{ store, name, binary string }

func buildContainer(t *testing.T) container {
	c, dist := container{store: t.TempDir()}, t.TempDir()
	output(t, exec.Command("make", "-C", checkout, "image-files", "DIST="+dist))
	output(t, c.buildah("build", "--pull-never", "--isolation", "chroot", "--file", testenv.Must(filepath.Abs(checkout+"/docs/deployment/Dockerfile")), "--tag", "epochseal", dist+"/image"))
	c.name, c.binary = output(t, c.buildah("from", "--pull-never", "epochseal")), dist+"/image/epochseal"
	return c
}

func (c container) buildah(args ...string) *exec.Cmd {
	command := exec.Command("buildah", slices.Concat([]string{"--root", c.store + "/root", "--runroot", c.store + "/run", "--storage-driver", "vfs"}, args)...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.store}
	return command
}

// run returns the command that runs the image's entry point as the image's user. It shares the machine's network.
func (c container) run(t *testing.T, options []string, args ...string) *exec.Cmd {
	entryPoint := c.setting(t, "index .OCIv1.Config.Entrypoint 0")
	return c.buildah(slices.Concat([]string{"run", "--isolation", "chroot"}, options, []string{c.name, "--", entryPoint}, args)...)
}

func (c container) setting(t *testing.T, path string) string {
	return output(t, c.buildah("inspect", "--format", "{{"+path+"}}", c.name))
}
