// Package keyring stores secrets in the desktop's keyring, through the Secret Service of the D-Bus session bus. GNOME
// Keyring, KWallet and KeePassXC all offer that.
package keyring

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/godbus/dbus/v5"

	"paddock/internal/xdg"
)

const (
	busName = "org.freedesktop.secrets"
	api     = "org.freedesktop.Secret."
	none    = dbus.ObjectPath("/")
	// patience leaves the user time to type the password of a locked keyring.
	patience = 25 * time.Second
)

// ErrNotFound says that the keyring has nothing under a key.
var ErrNotFound = errors.New("the keyring does not have it")

type secret struct {
	Session           dbus.ObjectPath
	Parameters, Value []byte
	ContentType       string
}

type keyring struct {
	bus     *dbus.Conn
	session dbus.ObjectPath
}

func (k keyring) call(object dbus.ObjectPath, method string, args ...any) *dbus.Call {
	return k.bus.Object(busName, object).Call(api+method, 0, args...)
}

const service = dbus.ObjectPath("/org/freedesktop/secrets")

func use(do func(keyring) error) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var k keyring
	if k.bus, err = dbus.Connect(xdg.SessionBus(), dbus.WithContext(ctx)); err != nil {
		return fmt.Errorf("the desktop's keyring cannot be reached: %w", err)
	}
	defer k.bus.Close()
	var unused dbus.Variant
	if err = k.call(service, "Service.OpenSession", "plain", dbus.MakeVariant("")).Store(&unused, &k.session); err == nil {
		err = do(k)
	}
	if err != nil && !errors.Is(err, ErrNotFound) {
		return fmt.Errorf("the desktop's keyring failed: %w", err)
	}
	return err
}

// unlock has the keyring ask the user for its password, if it needs that.
func (k keyring) unlock(object dbus.ObjectPath) error {
	var unlocked []dbus.ObjectPath
	var prompt dbus.ObjectPath
	if err := k.call(service, "Service.Unlock", []dbus.ObjectPath{object}).Store(&unlocked, &prompt); err != nil {
		return err
	}
	return k.complete(prompt)
}

func (k keyring) complete(prompt dbus.ObjectPath) error {
	if prompt == none {
		return nil
	}
	signals := make(chan *dbus.Signal, 8)
	k.bus.Signal(signals)
	if err := k.bus.AddMatchSignal(dbus.WithMatchObjectPath(prompt)); err != nil {
		return err
	}
	if err := k.call(prompt, "Prompt.Prompt", "").Err; err != nil {
		return err
	}
	for signal := range signals {
		if signal.Path == prompt && len(signal.Body) > 0 {
			if dismissed, _ := signal.Body[0].(bool); !dismissed {
				return nil
			}
			break
		}
	}
	return errors.New("it is locked")
}

func attributes(key string) map[string]string {
	return map[string]string{"application": "paddock", "key": key}
}

// find returns the item under a key, unlocked.
func (k keyring) find(key string) (dbus.ObjectPath, error) {
	var unlocked, locked []dbus.ObjectPath
	switch err := k.call(service, "Service.SearchItems", attributes(key)).Store(&unlocked, &locked); {
	case err != nil:
		return none, err
	case len(unlocked) > 0:
		return unlocked[0], nil
	case len(locked) > 0:
		return locked[0], k.unlock(locked[0])
	}
	return none, ErrNotFound
}

// Set stores a value in the user's default collection. label is what a keyring's own window shows for it.
func Set(key, label string, value []byte) error {
	return use(func(k keyring) error {
		var collection, item, prompt dbus.ObjectPath
		if err := k.call(service, "Service.ReadAlias", "default").Store(&collection); err != nil || collection == none {
			return errors.Join(err, errors.New("it has no default collection"))
		}
		if err := k.unlock(collection); err != nil {
			return err
		}
		properties := map[string]dbus.Variant{api + "Item.Label": dbus.MakeVariant(label), api + "Item.Attributes": dbus.MakeVariant(attributes(key))}
		const replace = true
		if err := k.call(collection, "Collection.CreateItem", properties, secret{k.session, nil, value, "text/plain"}, replace).Store(&item, &prompt); err != nil {
			return err
		}
		return k.complete(prompt)
	})
}

// Get returns the value under a key.
func Get(key string) (value []byte, err error) {
	var found secret
	err = use(func(k keyring) error {
		item, err := k.find(key)
		if err != nil {
			return err
		}
		return k.call(item, "Item.GetSecret", k.session).Store(&found)
	})
	return found.Value, err
}

// Delete removes the value under a key.
func Delete(key string) error {
	return use(func(k keyring) error {
		item, err := k.find(key)
		var prompt dbus.ObjectPath
		if err == nil {
			err = k.call(item, "Item.Delete").Store(&prompt)
		}
		if err != nil {
			return err
		}
		return k.complete(prompt)
	})
}
