package catalog

// A Server is a program that answers requests.
type Server struct {
	Path string `yaml:"path"`
}
