"""The calls that the page may make. Whatever the key could do besides is out of its reach."""

_METHODS = {
    "LibraryService": "GetLibrary ListLibraries UpdateLibrary",
    "PhotoService": "GetPhoto ListPhotos SearchPhotos DeletePhoto",
    "AlbumService": "GetAlbum ListAlbums",
    "TagService": (
        "ListBoxes RedrawBox DeleteBox "
        "CreateTagging ListTaggings ListQuestions RenameTagging DeleteTagging ReviewTaggings"
    ),
    "TagListService": "ListTags RenameTag MergeTags BlockTag UnblockTag",
    "ObjectService": "RecommendTags PropagateTag CorrectPropagations",
    "RecognitionService": "ListLikelyObjects",
    "SuggestionService": "SuggestTags",
    "OperationService": "GetOperation ListOperations WaitOperation CancelOperation UndoOperation",
}

# The full name of each, by its method's.
CALLS = {method: f"{service}.{method}" for service, methods in _METHODS.items() for method in methods.split()}
