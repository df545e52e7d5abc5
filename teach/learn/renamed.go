package learn

import "slices"

// findSection returns the index of the section that a progress file names, or -1.
func (l *Lesson) findSection(title string) int {
	for _, wanted := range []string{title, renamedSections[title]} {
		if i := slices.IndexFunc(l.Sections, func(section Section) bool { return section.Title == wanted }); i >= 0 {
			return i
		}
	}
	return -1
}

// renamedSections migrates stored progress. It maps a title that a released version of a built-in lesson had to the
// current title of the same section. Add a line whenever you change such a title.
var renamedSections = map[string]string{
	"Who is asking":             "Authentication",
	"A wish":                    "The desired state",
	"At full speed":             "Without pausing",
	"Send them home":            "Stop the components",
	"Report back":               "Report the status",
	"They come back":            "Start the components again",
	"Before the start":          "Init containers",
	"The end":                   "Termination",
	"What counts":               "Which pods are counted",
	"Nobody is counting":        "Pods without an owner",
	"Lose nothing":              "A rollout without errors",
	"Pull the plug":             "Stop a node",
	"Silence":                   "Missing heartbeats",
	"It comes back":             "The node returns",
	"One address":               "The cluster IP",
	"Names":                     "DNS names",
	"Packets (real containers)": "Requests",
	"Settings":                  "ConfigMaps",
	"A disk":                    "Persistent volumes",
	"What is left":              "After a deletion",
	"A place":                   "A namespace",
	"A limit":                   "A quota",
	"Who you are":               "Users",
	"What you may do":           "Permissions",
	"The team moves out":        "Deleting the namespace",
	"Work that ends":            "Jobs",
	"Work that fails":           "A Job that fails",
	"Load":                      "Scaling up",
	"Calm":                      "Scaling down",
	"Something to lose":         "Take a snapshot",
	"A bad afternoon":           "Loss and restore",
	"What came back":            "What was restored",
	"Three of everything":       "Three control planes",
	"The leader dies":           "The leader fails",
	"One more":                  "A second failure",
	"Next time":                 "The reclaim policy",
	"Read on":                   "Further reading",
	"What it was":               "The cause",
}
