package step

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/ledger"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/settle"
	"github.com/rendergate/rendergate/internal/sops"
)

// against is a stage and the folder that it is held against.
type against struct {
	*stage
	folder *output.Folder
	// leaving are files whose deletion is already staged.
	leaving []string
	// opened holds the objects that have been decrypted.
	opened map[*object.Object]*object.Object
}

func (s *stage) against(folder *output.Folder) *against {
	return &against{stage: s, folder: folder, opened: map[*object.Object]*object.Object{}}
}

// files gives the committed files. Passing a render saves reading those that equal it.
func (a *against) files(built *rendering.Output) ([]*output.File, error) {
	rendered, err := output.Files(a.layout, built.Objects)
	if err != nil {
		return nil, err
	}
	return a.folder.Manifests(rendered)
}

func (a *against) objects(built *rendering.Output) ([]*object.Object, error) {
	files, err := a.files(built)
	return output.Objects(files), err
}

// inClear gives the committed files with each object opened that the render has
// in clear. One that the source holds encrypted is compared as it is.
func (a *against) inClear(built *rendering.Output) ([]output.File, error) {
	files, err := a.files(built)
	if err != nil {
		return nil, err
	}
	fresh := object.ByID(built.Objects)
	opened := make([]output.File, len(files))
	for i, file := range files {
		opened[i] = output.File{Name: file.Name, Objects: slices.Clone(file.Objects)}
		for j, o := range file.Objects {
			if now := fresh[o.ID]; now != nil && now != o && sops.IsEncrypted(o) && !sops.IsEncrypted(now) {
				if opened[i].Objects[j], err = a.open(file.Name, o); err != nil {
					return nil, err
				}
			}
		}
	}
	return opened, nil
}

func (a *against) open(name string, o *object.Object) (*object.Object, error) {
	if opened := a.opened[o]; opened != nil {
		return opened, nil
	}
	opened, err := a.run.keyring.Decrypt(o)
	if errors.Is(err, sops.ErrStaleMAC) {
		// The values are sound, and the comparison shows whatever else was edited.
		a.warn(fmt.Sprintf("%s was edited outside sops, so `sops -d` refuses it; promote writes it again", a.folder.Name(name)))
		opened, err = a.run.keyring.DecryptValues(o)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.folder.Name(name), err)
	}
	a.opened[o] = opened
	return opened, nil
}

func (a *against) objectsInClear(result *settle.Result) ([]*object.Object, error) {
	files, err := a.inClear(result.Output)
	var objects []*object.Object
	for _, file := range files {
		objects = append(objects, file.Objects...)
	}
	return objects, err
}

func (a *against) ledgerRequest(done func(*settle.Result) (bool, error)) ledger.Request {
	request := ledger.Request{Inputs: a.inputs(), Recorded: a.contents.Generated, InClear: a.objectsInClear, Done: done}
	request.Committed, request.Material, request.Keyless = a.objects, materialIn(a.folder), a.policy.Name == settings.Refuse
	for _, set := range a.contents.Carried.Sets {
		if slices.Contains(a.contents.SecretSets, set.String()) {
			request.SecretSets = append(request.SecretSets, set)
		}
	}
	return request
}

// materialIn lists the committed fields that hold secret material.
func materialIn(folder *output.Folder) secrets.Material {
	if folder.Lock == nil {
		return nil
	}
	return folder.Lock.Secrets.Fields
}

// protectionNotes say, for each Secret, how its encryption is not what the policy asks for.
func (a *against) protectionNotes(built *rendering.Output, material []string) (map[object.ID]string, error) {
	objects, err := a.objects(built)
	notes, fresh := map[object.ID]string{}, object.ByID(built.Objects)
	for _, o := range objects {
		now := fresh[o.ID]
		if now == nil || !o.IsSecret() || sops.IsEncrypted(now) {
			continue
		}
		switch wanted, is := a.policy.Encrypts(now, material), sops.IsEncrypted(o); {
		case wanted && !is:
			notes[o.ID] = "committed in clear, but the policy is sops"
		case wanted && !sops.IsEncryptedFor(o, a.policy.Recipients):
			notes[o.ID] = "encrypted for other recipients than the policy's"
		case !wanted && is:
			notes[o.ID] = "committed encrypted, but the policy leaves it in clear"
		}
	}
	return notes, err
}
