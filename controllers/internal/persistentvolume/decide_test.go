package persistentvolume

import (
	"cmp"
	"fmt"
	"testing"

	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/yaml"
)

// parse applies one YAML after another.
func parse[T any](t *testing.T, texts ...string) *T {
	into := new(T)
	for _, text := range texts {
		if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
			t.Fatal(err)
		}
	}
	return into
}

const (
	plainClaim  = "{metadata: {name: c, uid: u}, spec: {storageClassName: '', accessModes: [ReadWriteOnce], resources: {requests: {storage: 2}}}}"
	plainVolume = "{metadata: {name: v}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 2}, persistentVolumeReclaimPolicy: Retain}, status: {phase: Available}}"
	bound       = `{metadata: {annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {volumeName: v}}`
)

func (v verdict) String() string {
	if v.volume != nil {
		return v.volume.Name
	}
	return cmp.Or(v.class, v.provisioner, v.event)
}

func TestSearch(t *testing.T) {
	classes := []*storagev1.StorageClass{
		parse[storagev1.StorageClass](t, `{metadata: {name: now, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: p}`),
		parse[storagev1.StorageClass](t, "{metadata: {name: late}, provisioner: p, volumeBindingMode: WaitForFirstConsumer}"),
	}
	const late = "spec: {storageClassName: late}"
	for _, c := range []struct {
		claim   string
		volumes []string
		want    string
	}{
		{"", []string{"spec: {capacity: {storage: 9}}", "spec: {capacity: {storage: 1}}", "spec: {capacity: {storage: 3}}"}, "2"},
		{"", []string{"spec: {accessModes: [ReadWriteOnce, ReadWriteMany]}", "spec: {capacity: {storage: 9}}"}, "1"},
		{"", []string{"", "spec: {capacity: {storage: 9}, storageClassName: other, claimRef: {name: c}}"}, "1"},
		{"", []string{"spec: {claimRef: {name: other}}", "spec: {claimRef: {name: c, uid: older}}", "status: {phase: Pending}"}, "FailedBinding"},
		{"", []string{"spec: {volumeMode: Block}", "spec: {accessModes: [ReadOnlyMany]}", late}, "FailedBinding"},
		{"spec: {selector: {matchLabels: {a: b}}}", []string{"", "metadata: {labels: {a: b}}"}, "1"},
		{"spec: {storageClassName: null}", nil, "now"},
		{"spec: {storageClassName: now}", nil, "p"},
		{"spec: {storageClassName: gone}", nil, "ProvisioningFailed"},
		{late, []string{late}, "WaitForFirstConsumer"},
		{"metadata: {annotations: {volume.kubernetes.io/selected-node: a}}\n" + late, []string{late}, "p"},
		{"metadata: {deletionTimestamp: '2020-01-01T00:00:00Z'}", []string{""}, ""},
	} {
		var all []*volume
		for i, text := range c.volumes {
			all = append(all, parse[volume](t, plainVolume, text, fmt.Sprintf("metadata: {name: '%d'}", i)))
		}
		if got := search(parse[claim](t, plainClaim, c.claim), all, classes, ""); got.String() != c.want {
			t.Errorf("%q among %q gets %q, want %q", c.claim, c.volumes, got, c.want)
		}
	}
}

func TestConfirm(t *testing.T) {
	const naming, taken = "spec: {volumeName: v}", "spec: {claimRef: {name: c, uid: older}}"
	for _, c := range [][3]string{
		{naming, "", "v"}, {naming, "none", ""}, {naming, taken, "FailedBinding"}, {naming, "spec: {capacity: {storage: 1}}", "VolumeMismatch"},
		{bound, "spec: {capacity: {storage: 1}}", "v"}, {bound, "none", "ClaimLost"}, {bound, taken, "ClaimMisbound"},
	} {
		var pv *volume
		if c[1] != "none" {
			pv = parse[volume](t, plainVolume, c[1])
		}
		if got := confirm(parse[claim](t, plainClaim, c[0]), pv); got.String() != c[2] || got.lost != (c[0] == bound && c[2] != "v") {
			t.Errorf("%q gets %q, and lost is %v", c, got, got.lost)
		}
	}
}

func TestFate(t *testing.T) {
	const (
		named, other = "spec: {claimRef: {name: c, uid: u}}", "spec: {volumeName: other}"
		doomed       = "spec: {claimRef: {name: c, uid: u}, persistentVolumeReclaimPolicy: Delete}"
		provisioned  = "metadata: {annotations: {pv.kubernetes.io/provisioned-by: p}}\n" + doomed
	)
	for _, c := range [][3]string{
		{"", "none", "Available"}, {"spec: {claimRef: {name: c}}", "none", "Available"},
		{named, "", "Bound"}, {named, bound, "Bound"}, {named, other, "free"}, {provisioned, other, "Released"},
		{named, "none", "Released"}, {provisioned, "none", "Released"}, {doomed, "none", "Failed"},
	} {
		var pvc *claim
		if c[1] != "none" {
			pvc = parse[claim](t, plainClaim, c[1])
		}
		if got := fateOf(parse[volume](t, plainVolume, c[0]), pvc); string(got.phase) != c[2] && (!got.free || c[2] != "free") {
			t.Errorf("%q gets %+v", c, got)
		}
	}
}
