"""The calls that the page may make. Whatever the key could do besides is out of its reach."""

_METHODS = {
    "LibraryService": "CreateLibrary GetLibrary ListLibraries UpdateLibrary",
    "PhotoService": "GetPhoto ListPhotos SearchPhotos DeletePhoto",
    "AlbumService": "CreateAlbum GetAlbum ListAlbums UpdateAlbumPhotos RenameAlbum DeleteAlbum",
    "TagService": (
        "ListBoxes RedrawBox DeleteBox "
        "CreateTagging GetTagging ListTaggings ListQuestions RenameTagging DeleteTagging ReviewTaggings UndoReviews"
    ),
    "TagListService": "ListTags RenameTag MergeTags BlockTag UnblockTag",
    "ObjectService": "FindObject RecommendTags PropagateTag CorrectPropagations",
    "StandingObjectService": (
        "GetStandingObject ListStandingObjects UpdateStandingObject WaitStandingObjects "
        "ListObjectExamples AddObjectExample RemoveObjectExample"
    ),
    "RecognitionService": "ListLikelyObjects",
    "SuggestionService": "SuggestTags",
    "OperationService": "GetOperation ListOperations WaitOperation CancelOperation UndoOperation",
}

# The full name of each, by its method's.
CALLS = {method: f"{service}.{method}" for service, methods in _METHODS.items() for method in methods.split()}
