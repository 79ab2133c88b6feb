package deployment

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

// object has the members of a rendered ConfigMap or StatefulSet that decide how a node starts.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Template struct{ Spec pod }
		Claims   []object `yaml:"volumeClaimTemplates"`
	}
}

type pod struct {
	Security struct {
		User  int `yaml:"runAsUser"`
		Group int `yaml:"fsGroup"`
	} `yaml:"securityContext"`
	Containers []podContainer
	Volumes    []struct {
		Name      string
		ConfigMap struct{ Name string } `yaml:"configMap"`
		Secret    struct {
			Name string      `yaml:"secretName"`
			Mode os.FileMode `yaml:"defaultMode"`
		}
	}
}

type podContainer struct {
	Args []string
	Env  []struct {
		Name, Value string
		From        struct {
			Field struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	EnvFrom []struct {
		Secret struct{ Name string } `yaml:"secretRef"`
	} `yaml:"envFrom"`
	Ports []struct {
		Name   string
		Number int `yaml:"containerPort"`
	}
	Startup   probe `yaml:"startupProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
	Mounts    []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

func (c podContainer) url(p probe) string {
	for _, port := range c.Ports {
		if port.Name == p.Get.Port {
			return fmt.Sprintf("http://127.0.0.1:%d%s", port.Number, p.Get.Path)
		}
	}
	return ""
}

// firstPod does what Kubernetes would to start the first pod of the rendered chart: it fills the volumes and the
// variables. It returns the pod's container with its arguments expanded, and Buildah's options for the rest.
func firstPod(t *testing.T, rendered string, secrets map[string]map[string]string) (c podContainer, options []string) {
	var set object
	configMaps := map[string]map[string]string{}
	for documents := yaml.NewDecoder(strings.NewReader(rendered)); ; {
		var o object
		if err := documents.Decode(&o); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		configMaps[o.Kind+"/"+o.Metadata.Name] = o.Data
		if o.Kind == "StatefulSet" {
			set = o
		}
	}
	p := set.Spec.Template.Spec
	c, options = p.Containers[0], []string{"--user", fmt.Sprint(p.Security.User, ":", p.Security.Group)}

	folders := map[string]string{}
	for _, claim := range set.Spec.Claims {
		folders[claim.Metadata.Name] = fillVolume(t, p.Security.Group, nil, 0)
	}
	for _, v := range p.Volumes {
		folders[v.Name] = fillVolume(t, p.Security.Group, configMaps["ConfigMap/"+v.ConfigMap.Name], 0o644)
		if v.Secret.Name != "" {
			folders[v.Name] = fillVolume(t, p.Security.Group, secrets[v.Secret.Name], v.Secret.Mode)
		}
	}
	for _, mount := range c.Mounts {
		options = append(options, "--volume", folders[mount.Name]+":"+mount.Path)
	}

	variables := map[string]string{}
	for _, from := range c.EnvFrom {
		maps.Copy(variables, secrets[from.Secret.Name])
	}
	for _, v := range c.Env {
		variables[v.Name] = v.Value
		if v.From.Field.Path == "metadata.name" {
			variables[v.Name] = set.Metadata.Name + "-0"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		options = append(options, "--env", name+"="+variables[name])
		for i := range c.Args {
			c.Args[i] = strings.ReplaceAll(c.Args[i], "$("+name+")", variables[name])
		}
	}
	return c, options
}

// fillVolume returns a new folder with these files. All belongs to root and to the pod's group.
func fillVolume(t *testing.T, group int, files map[string]string, mode os.FileMode) string {
	folder := testenv.Must(os.MkdirTemp(t.TempDir(), ""))
	err := errors.Join(os.Chown(folder, 0, group), os.Chmod(folder, 0o770))
	for name, content := range files {
		file := filepath.Join(folder, name)
		err = errors.Join(err, os.WriteFile(file, []byte(content), mode), os.Chown(file, 0, group))
	}
	if err != nil {
		t.Fatal(err)
	}
	return folder
}
