package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/node/cri"
	"github.com/orrery-k8s/orrery/sim/internal/imagestore"
	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// This file decides which user a container runs as, and what that user may do.

const (
	nonRootUser = "65532" // the user of the "distroless" images, which most operators are built on
	assumedID   = 1000    // for a name that only the real image's /etc/passwd has
)

// userOfImage returns the user that an image names, optionally followed by ":group". If nothing is known about the image,
// it is assumed to be what the pod needs.
func userOfImage(image *imagestore.Image, mustBeNonRoot bool) string {
	if image.IsStandIn && !image.HasRealConfig && mustBeNonRoot {
		return nonRootUser
	}
	return image.User
}

// containerUser returns a container's user, and that user's home directory. The pod's securityContext overrides the image.
// Names, and the groups that the user is a member of, are looked up in the container's own /etc/passwd and /etc/group.
func containerUser(files memfs.Tree, image *imagestore.Image, config *runtimeapi.ContainerConfig) (memfs.User, string, error) {
	security := config.Linux.SecurityContext
	userName, groupName := requestedUser(image, config)
	database := accounts.ReadView(files.Admin())

	account, isKnown := database.LookupUser(userName)
	if uid, isNumber := accounts.ParseID(userName); isNumber {
		account, isKnown = database.LookupUID(uid)
		account.UID = uid // a user that /etc/passwd lacks has the group 0
	} else if !isKnown && userName != "root" {
		if !image.HasRealConfig {
			return memfs.User{}, "", fmt.Errorf("failed to create containerd container: no users found for %q", userName)
		}
		account.UID, account.GID = assumedID, assumedID
	}

	if gid, isNumber := accounts.ParseID(groupName); isNumber {
		account.GID = gid
	} else if group, found := database.LookupGroup(groupName); found {
		account.GID = group.GID
	}
	user := memfs.User{UID: account.UID, GID: account.GID, Groups: []uint32{account.GID}}
	if isKnown && security.SupplementalGroupsPolicy != runtimeapi.SupplementalGroupsPolicy_Strict {
		user.Groups = database.GroupsOf(account)
	}
	for _, gid := range security.SupplementalGroups {
		user.Groups = append(user.Groups, uint32(gid))
	}
	slices.Sort(user.Groups)
	user.Groups = slices.Compact(user.Groups)

	// Linux clears the capabilities of any other user when the program starts, even those that the pod has added.
	if user.UID == 0 {
		user.Capabilities = boundingSet(security)
	}
	return user, cmp.Or(account.Home, "/"), nil
}

// reportedUser returns a user as CRI reports it. The kubelet copies that into the container's status.
func reportedUser(user memfs.User) *runtimeapi.ContainerUser {
	linux := &runtimeapi.LinuxContainerUser{Uid: int64(user.UID), Gid: int64(user.GID)}
	for _, gid := range user.Groups {
		linux.SupplementalGroups = append(linux.SupplementalGroups, int64(gid))
	}
	return &runtimeapi.ContainerUser{Linux: linux}
}

// requestedUser returns the name or the number of a container's user, and of its group, which may be empty.
func requestedUser(image *imagestore.Image, config *runtimeapi.ContainerConfig) (user, group string) {
	security := config.Linux.SecurityContext
	user, group, _ = strings.Cut(userOfImage(image, config.Annotations[cri.NonRootAnnotation] != ""), ":")
	if security.RunAsUser != nil {
		user, group = strconv.FormatInt(security.RunAsUser.Value, 10), ""
	}
	if security.RunAsGroup != nil {
		group = strconv.FormatInt(security.RunAsGroup.Value, 10)
	}
	return cmp.Or(security.RunAsUsername, user, "0"), group
}

// capabilityNames has Linux's capabilities, in the order of their numbers.
const capabilityNames = `CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE
	NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE SYS_PACCT
	SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP MAC_OVERRIDE
	MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE`

// boundingSet returns the capabilities that root has in a container. As in containerd, "ALL" is applied before the single
// names, so a pod can drop ALL and add a few. An unknown name is ignored.
func boundingSet(security *runtimeapi.LinuxContainerSecurityContext) memfs.Capabilities {
	names := strings.Fields(capabilityNames)
	all := memfs.Capabilities(1)<<len(names) - 1
	if security.Privileged {
		return all
	}
	parse := func(requested []string) (set memfs.Capabilities, hasAll bool) {
		for _, name := range requested {
			if number := slices.Index(names, strings.ToUpper(name)); number >= 0 {
				set |= 1 << number
			}
			hasAll = hasAll || strings.EqualFold(name, "ALL")
		}
		return set, hasAll
	}
	added, addsAll := parse(security.Capabilities.GetAddCapabilities())
	dropped, dropsAll := parse(security.Capabilities.GetDropCapabilities())
	set := memfs.DefaultCapabilities
	if addsAll {
		set = all
	}
	if dropsAll {
		set = 0
	}
	return (set | added) &^ dropped
}
