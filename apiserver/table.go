package apiserver

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/apiserver/internal/cache"
	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

// table returns objects as the rows that kubectl prints. Each row also carries its object's metadata, or all of it.
func (f format) table(items []*cache.Item, place metav1.ListMeta) *metav1.Table {
	table := &metav1.Table{TypeMeta: metaType(asTable), Rows: make([]metav1.TableRow, len(items))}
	table.ListMeta = place
	if !f.noHeaders {
		table.ColumnDefinitions = f.kind.Columns()
	}
	include := metav1.IncludeObjectPolicy(f.URL.Query().Get("includeObject"))
	for i, item := range items {
		row := &table.Rows[i]
		if item.Object.GetName() != "" { // a bookmark has none
			row.Cells = f.kind.Cells(item.Object)
		}
		switch include {
		case metav1.IncludeNone:
		case metav1.IncludeObject:
			row.Object.Object = f.kind.Show(item.Object)
		default:
			row.Object.Object = metadataOf(item.Object)
		}
	}
	return table
}

func metadataOf(obj kinds.Object) *metav1.PartialObjectMetadata {
	partial := meta.AsPartialObjectMetadata(obj)
	partial.TypeMeta = metaType(asMetadata)
	return partial
}

func metaType(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: kind}
}
