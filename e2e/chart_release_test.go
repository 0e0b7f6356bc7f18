package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

const chartFolder = "../deploy/helm/stockledger"

func chartValues(name string) string { return chartFolder + "/ci/" + name + "-values.yaml" }

// A kubeObject has the fields that these tests read, of any kind of object.
type kubeObject struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct {
		Replicas          int
		Template          podTemplate
		ConcurrencyPolicy string `yaml:"concurrencyPolicy"`
		JobTemplate       struct {
			Spec struct{ Template podTemplate }
		} `yaml:"jobTemplate"`
		Groups yaml.Node
	}
}

type podTemplate struct{ Spec podSpec }

type podSpec struct {
	Containers []podContainer
	Volumes    []struct {
		Projected struct {
			Sources []struct{ Secret secretSource }
		}
	}
}

type secretSource struct {
	Name  string
	Items []struct{ Key, Path string }
}

type podContainer struct {
	Args  []string
	Env   []struct{ Name, Value string }
	Ports []struct {
		Number int `yaml:"containerPort"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Liveness  httpProbe `yaml:"livenessProbe"`
	Readiness httpProbe `yaml:"readinessProbe"`
}

type httpProbe struct {
	Get struct{ Path, Scheme string } `yaml:"httpGet"`
}

// A helmRelease is the rendered chart. It runs its pods as plain processes, with only addresses and folders changed.
type helmRelease struct {
	r       *rig
	objects []kubeObject
	// secrets stands for the cluster's Secrets, by NAME/KEY.
	secrets map[string]string
	web     *http.Client
}

// helmRelease lints and renders the chart for the rig's flow, with the minimal values and then helm's options.
func (r *rig) helmRelease(brokers string, options ...string) *helmRelease {
	settings := fmt.Sprintf("flow=%s,kafka.brokers={%s}", r.name, brokers)
	args := append([]string{chartFolder, "-f", chartValues("minimal"), "--set", settings}, options...)
	tool(r.t, "", "helm", append([]string{"lint", "--strict"}, args...)...)
	rendered := tool(r.t, "", "helm", append([]string{"template", "ledger"}, args...)...)

	release := &helmRelease{r: r, secrets: map[string]string{"api-tokens/write": "may-write"}, web: http.DefaultClient}
	documents := yaml.NewDecoder(strings.NewReader(rendered))
	for {
		var object kubeObject
		err := documents.Decode(&object)
		if errors.Is(err, io.EOF) {
			return release
		}
		require.NoError(r.t, err)
		release.objects = append(release.objects, object)
	}
}

func (h *helmRelease) object(kind, component string) kubeObject {
	at := slices.IndexFunc(h.objects, func(o kubeObject) bool {
		return o.Kind == kind && o.Metadata.Name == "ledger-"+component
	})
	require.NotEqual(h.r.t, -1, at, "the chart has no %s for %s", kind, component)
	return h.objects[at]
}

// install runs init, every processor, and one server, which becomes the rig's.
func (h *helmRelease) install() {
	h.start(h.object("Job", "init").Spec.Template.Spec, h.r.t.TempDir()).exits(0)
	processors := h.object("StatefulSet", "processor").Spec
	for range processors.Replicas {
		h.startAndProbe(processors.Template.Spec)
	}
	server := h.startAndProbe(h.object("StatefulSet", "server").Spec.Template.Spec)
	server.answers(http.StatusUnauthorized, http.MethodGet, "/v1/stock", "")
	server.token = h.secrets["api-tokens/write"]
	h.r.server = server
	h.r.awaitOwners(processors.Replicas)
}

func (h *helmRelease) startAndProbe(pod podSpec) *daemon {
	t := h.r.t
	d := h.start(pod, t.TempDir()).listening()
	d.web = h.web
	for _, p := range []httpProbe{pod.Containers[0].Liveness, pod.Containers[0].Readiness} {
		eventually(t, p.Get.Path+" answers", func() bool {
			require.True(t, d.running(), "it ended")
			return d.call(http.MethodGet, p.Get.Path, "").status == http.StatusOK
		})
		require.True(t, strings.HasPrefix(d.url, strings.ToLower(p.Get.Scheme)+"://"), "the probe's scheme")
	}
	return d
}

// start runs a pod's container, with the folder disk as its data volume and no variables but its own.
func (h *helmRelease) start(pod podSpec, disk string) *daemon {
	t, c := h.r.t, pod.Containers[0]
	folders := map[string]string{"data": disk, "secrets": h.mountSecrets(pod)}
	var replacements []string
	for _, mount := range c.Mounts {
		replacements = append(replacements, mount.Path, folders[mount.Name])
	}
	for _, port := range c.Ports {
		listen := fmt.Sprint("--listen=:", port.Number)
		require.Contains(t, c.Args, listen)
		replacements = append(replacements, listen, "--listen="+loopback(0))
	}
	here := strings.NewReplacer(replacements...)

	cmd := exec.Command(h.r.program)
	for _, arg := range c.Args {
		cmd.Args = append(cmd.Args, here.Replace(arg))
	}
	for _, variable := range c.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+here.Replace(variable.Value))
	}
	// The program refuses an unknown flag, but would overlook a misspelt variable.
	require.Equal(t, []string{"TMPDIR=" + disk}, cmd.Env)

	cmd.Dir = t.TempDir()
	t.Cleanup(func() {
		written, err := os.ReadDir(cmd.Dir)
		require.NoError(t, err)
		require.Empty(t, written, "a pod's working folder is read-only")
	})
	return h.r.watch(cmd, disk)
}

// mountSecrets returns a folder with the files that the pod's projected volume would have.
func (h *helmRelease) mountSecrets(pod podSpec) string {
	folder := h.r.t.TempDir()
	for _, volume := range pod.Volumes {
		for _, source := range volume.Projected.Sources {
			for _, item := range source.Secret.Items {
				name := source.Secret.Name + "/" + item.Key
				require.Contains(h.r.t, h.secrets, name)
				require.NoError(h.r.t, os.WriteFile(filepath.Join(folder, item.Path), []byte(h.secrets[name]), 0o440))
			}
		}
	}
	return folder
}
