"""An EAAI bot's compiled classes, loaded into this process's Java machine."""

from collections.abc import Iterable
from typing import Any

from agents.players.eaai_name import JavaClass
from gin_env.game.how_to_play import counted


def start_java(wanted: JavaClass) -> Any:
    """Start Java, and give the class loader of the bot's class path."""
    import jpype

    try:
        jpype.startJVM(classpath=wanted.classpath, interrupt=False)
    except (jpype.JVMNotFoundException, OSError) as error:
        raise ValueError(f"cannot start Java; install it, or set JAVA_HOME: {error}") from None
    return jpype.JClass("java.lang.ClassLoader").getSystemClassLoader()


def another_loader(wanted: JavaClass) -> Any:
    """A class loader that loads the same classes again, with static fields of their own."""
    import jpype

    urls = [jpype.JClass("java.io.File")(place).toURI().toURL() for place in wanted.classpath]
    java_itself = jpype.JClass("java.lang.ClassLoader").getSystemClassLoader().getParent()
    return jpype.JClass("java.net.URLClassLoader")(urls, java_itself)


def find_classes(wanted: JavaClass, loader: Any) -> tuple[Any, Any]:
    """The bot's class, and its framework's class of cards. None of their code runs yet."""
    import jpype

    try:
        found = jpype.JClass("java.lang.Class").forName(wanted.name, False, loader)
        methods, constructors = found.getMethods(), found.getConstructors()
    except jpype.JException as error:
        raise ValueError(
            f"cannot load the class {wanted.name} ({error}); check its package's name and the class path"
        ) from None
    # Entries keep the framework in the package `ginrummy` or in none, so the bot itself is asked what a card is.
    offered = (kind for each in methods if each.getName() == "willDrawFaceUpCard" for kind in each.getParameterTypes())
    card_class = next(filter(_has_all_cards, offered), None)
    if card_class is None:
        raise ValueError(f"{wanted.name} is not a GinRummyPlayer")
    if not any(each.isVarArgs() or each.getParameterCount() == len(wanted.arguments) for each in constructors):
        forms = [", ".join(str(kind.getSimpleName()) for kind in each.getParameterTypes()) for each in constructors]
        raise ValueError(
            f"{wanted.name} has no public constructor of {counted(len(wanted.arguments), 'argument')}, only: "
            + (" or ".join(f"({form})" for form in forms) or "none")
        )
    return found, card_class


def _has_all_cards(kind: Any) -> bool:
    return any(field.getName() == "allCards" for field in kind.getFields())


class JavaBot:
    """One copy of a bot's classes and of its framework's cards. It plays one match at a time."""

    def __init__(self, wanted: JavaClass, loader: Any) -> None:
        import jpype

        self._thread, self._loader = jpype.JClass("java.lang.Thread").currentThread(), loader
        self.use_own_loader()
        self._class, card_class = map(jpype.JClass, find_classes(wanted, loader))
        self._wanted = wanted
        self._instance: Any = None
        self._list = jpype.JClass("java.util.ArrayList")
        self.name = wanted.name
        self._empty_array = jpype.JClass("java.lang.reflect.Array").newInstance(card_class, 0)
        self.int_array = jpype.JArray(jpype.JInt)
        # Bots compare cards by identity, so only the framework's own objects will do.
        self.cards = {str(card).capitalize(): card for card in card_class.allCards}
        self.no_card = jpype.JObject(None, card_class)  # A null with no type would be ambiguous among overloads.

    def use_own_loader(self) -> None:
        """Let code that looks classes up by its thread, as `ServiceLoader` does, find this copy's."""
        self._thread.setContextClassLoader(self._loader)

    def list_of(self, items: Iterable[Any]) -> Any:
        """A Java list of cards, or of such lists."""
        made = self._list()
        for item in items:
            made.add(self.cards[item] if isinstance(item, str) else self.list_of(item))
        return made

    def array_of(self, cards: Iterable[str]) -> Any:
        """A Java array of cards. JPype's own arrays find their class by its name, which every copy shares."""
        return self.list_of(cards).toArray(self._empty_array)

    def instance(self) -> Any:
        """The bot for the next match."""
        if self._instance is None or not self._wanted.keep_instance:
            self.use_own_loader()
            self._instance = self._class(*self._wanted.arguments)
        return self._instance
